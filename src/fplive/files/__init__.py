"""Lists, tables, archives and safe outputs."""
