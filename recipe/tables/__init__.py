"""The measurements behind the docs. Each table is a function of the work's folders, and yields its header and rows."""
