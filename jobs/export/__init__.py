"""Copying the ledger, with its outcomes, to a file or to Snowflake."""
