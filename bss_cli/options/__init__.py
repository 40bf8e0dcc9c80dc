"""Every option, declared once for flags, config keys and API keywords. Nothing here imports numpy."""
