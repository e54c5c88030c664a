"""A campaign on disk: its episodes, annotations and consent."""
