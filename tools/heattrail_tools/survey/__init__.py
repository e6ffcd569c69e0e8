"""Many recordings in, and one row out for each visit."""
