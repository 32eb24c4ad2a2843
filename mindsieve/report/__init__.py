"""Makes `report.html` and raises alarms. Start with `reporting`.

Each shard gives `Statistics`, which merge into one of bounded size. That becomes a masked `Summary`, from which the
alarms and the page are made. Layers and their order come from the dataset, so a user's layer needs no code here.
"""
