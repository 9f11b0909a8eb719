"""The user's work as a whole, and the `.homolog` file that keeps it."""
