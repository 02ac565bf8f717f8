"""The ledger: tables, the commit and queries."""
