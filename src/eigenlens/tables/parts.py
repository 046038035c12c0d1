from eigenlens.tables.labels import as_text, read_ids  # noqa: F401
