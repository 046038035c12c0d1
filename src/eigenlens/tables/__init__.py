"""Opening whatever a user passes, matching it by label, and giving labelled results back."""
