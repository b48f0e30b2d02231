"""The world as data: its rows, the tables that they compile to, and the one `apply` that reads those."""
