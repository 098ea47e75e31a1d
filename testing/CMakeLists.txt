# The test kit, for authors of plugins and stores.
