"""The synthetic study that the dashboard opens on."""
