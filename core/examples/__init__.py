"""The start page's examples, made from the shipped donors."""
