"""Several models in one call."""

from oracles import close, loop, polynomial, simulated

from geom_ice import pdp

DATA, _ = simulated(60)


def test_several_models_and_features():
    frame = pdp(
        {"one": polynomial, "two": lambda d: 2 * polynomial(d)}, DATA, ["a", "k"]
    ).to_frame()
    one, two = (frame[frame.model == name] for name in ("one", "two"))
    close(two.prediction, 2 * one.prediction)
    close(one[one.feature == "k"].prediction, loop(polynomial, DATA, "k", range(6)).mean(axis=0))
