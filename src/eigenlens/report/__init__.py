"""Results for people: sentences, tables, figures and pages.

Only `figures` and the modules that make pages import matplotlib and Jinja.
"""
