"""Who a caller is, and which calls their roles allow."""
