"""The window's model: its document, and what each page shows of it. Widgets draw these and forward to them."""
