"""Competing on Prophet Arena unattended: answering its windows and learning how they ended."""
