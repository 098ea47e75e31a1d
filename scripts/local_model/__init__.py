"""Runs a command beside a llama.cpp server. Only `in_venv` imports more than the standard library."""
