"""Results as sentences, tables, pages and files for other tools."""
