"""The dashboard: pages rendered on the server, and the same views as a backtest's report."""
