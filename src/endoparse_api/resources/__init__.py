"""The API's requests and responses. The messages in protos/ mirror them and describe each field."""
