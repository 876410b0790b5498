"""The frozen results that `report.json` holds."""
