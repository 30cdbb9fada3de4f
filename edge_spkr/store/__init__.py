"""Everything that is kept on disk, and all the SQL."""
