"""Taking a wheeled base along a path on the floor."""
