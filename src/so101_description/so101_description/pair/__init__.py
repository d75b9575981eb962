"""Two arms that share a workspace, each driven by a process of its own."""
