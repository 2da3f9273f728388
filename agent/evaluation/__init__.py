"""What `scripts/evaluate_agent.sh` runs: real events to a real server, and every reply checked."""
