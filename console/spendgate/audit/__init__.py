"""Reading the ledger afterwards."""
