"""Self-contained HTML reports: the page, its plots, and pictures of the arm."""
