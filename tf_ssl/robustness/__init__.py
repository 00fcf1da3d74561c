"""A trained classifier's error under adversarial attack."""
