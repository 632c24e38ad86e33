"""The study database and its audit trail, and file formats in and out."""
