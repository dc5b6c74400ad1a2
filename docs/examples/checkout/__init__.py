"""A FastAPI shop whose checkout is a durable saga."""
