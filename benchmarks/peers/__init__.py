"""Other durable engines, on the same Postgres and with durability on."""
