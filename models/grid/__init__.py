"""The local inverse model: rules over the cells around the agent, for any layout."""
