"""Results for people: charts, tables and pages, made from plain data.

A figure is described once, as a `charts.Chart`. `figures` draws it with matplotlib for print, and
`page` hands it to Plotly in the browser. Only they import matplotlib and Jinja.
"""
