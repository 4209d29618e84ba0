"""What a service stores: rows in the database, and objects in a folder or in S3."""
