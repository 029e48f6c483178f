"""From a mill's folders to checked, split and augmented examples."""
