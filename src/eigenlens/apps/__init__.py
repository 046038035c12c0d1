"""The finished tools. Each computes, then presents."""
