"""Parts that the default classifier, the default regressor and the checks share."""
