from eigenlens.tables.missing_codes import masked  # noqa: F401
