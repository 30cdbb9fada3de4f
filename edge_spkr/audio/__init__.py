"""From files and arrays to the samples that the core takes."""
