"""The page: served live by `dashboard`, written to one file by `report`."""
