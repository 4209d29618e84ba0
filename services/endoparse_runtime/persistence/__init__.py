"""What a service stores: rows and leases in the database, and objects in a folder or in S3."""
