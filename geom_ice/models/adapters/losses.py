"""Says what a regressor predicts, from the name that its library has for its loss."""

from geom_ice.models.outputs import (
    EXPECTILE,
    MEDIAN,
    PREDICTION,
    QUANTILE,
    TYPICAL,
    Quantity,
)

QUANTITY_BY_LOSS = {
    **dict.fromkeys(["absolute_error", "absoluteerror", "mean_absolute_error"], MEDIAN),
    **dict.fromkeys(["mae", "l1", "regression_l1"], MEDIAN),
    **dict.fromkeys(["quantile", "quantileerror", "multiquantile"], QUANTILE),
    **dict.fromkeys(["expectile", "expectileerror"], EXPECTILE),
    **dict.fromkeys(["huber", "pseudohubererror", "fair", "logcosh"], TYPICAL),
    **dict.fromkeys(["mape", "mean_absolute_percentage_error"], TYPICAL),
    **dict.fromkeys(["squaredlogerror", "epsilon_insensitive"], TYPICAL),
}


def quantity_of_loss(loss: str) -> Quantity:
    """Return what minimizes a loss, which is a plain prediction unless the loss is listed.

    >>> [quantity_of_loss(loss).name for loss in ("reg:absoluteerror", "Huber:delta=1", "RMSE")]
    ['predicted median', 'predicted typical value', 'prediction']
    """
    name, _, _ = loss.lower().removeprefix("reg:").partition(":")
    return QUANTITY_BY_LOSS.get(name, PREDICTION)
