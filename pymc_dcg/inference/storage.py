"""Joining, saving and recognising the results of a fit."""

import json
import os
from pathlib import Path

import numpy as np
import pymc as pm
import xarray as xr

from pymc_dcg.schema import DESCRIPTION_DIM, read_description


def append_draws(first: xr.DataTree, second: xr.DataTree) -> xr.DataTree:
    """``second``, with the draws of ``first`` before its own."""
    for group in {"posterior", "sample_stats", "latent"} & set(second.children):
        later = second[group].to_dataset()
        second[group] = xr.concat([first[group].to_dataset()[list(later)], later], "draw")
    return compress(second)


def compress(idata: xr.DataTree) -> xr.DataTree:
    """Have ``to_netcdf`` compress the edges' draws, most of which are zeros."""
    for variable in idata["posterior"].variables.values():
        if {"cause", "covariate"} & set(variable.dims) and variable.ndim > 2:
            variable.encoding = {"zlib": True, "complevel": 1}
    return idata


def save_atomically(idata: xr.DataTree, path: Path) -> None:
    """Write beside ``path`` and rename, so that a kill at any moment leaves a whole file."""
    partial = path.with_name(f"{path.name}.partial")
    idata.to_netcdf(partial, engine="h5netcdf")
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(path)


def check_same_model(idata: xr.DataTree, model: pm.Model) -> None:
    """Refuse to add draws of ``model`` to a result of another model, or of other data."""
    theirs, ours = read_description(idata), json.loads(model.coords[DESCRIPTION_DIM][0])
    # The account's notes are prose, which may differ between releases for the same model.
    theirs, ours = (side | {"account": side["account"] | {"notes": None}} for side in (theirs, ours))
    differing = [
        key
        for key in ours
        if key not in ("format", "version", "account_text") and ours[key] != theirs.get(key)
    ]
    saved = idata["constant_data"].variables
    for data in model.data_vars:
        value = data.get_value(borrow=True)
        if data.name not in saved or not np.array_equal(saved[data.name].values, value, equal_nan=True):
            differing.append(data.name)
    if differing:
        raise ValueError(
            f"The earlier result or checkpoint is of another model or table: {', '.join(differing[:5])} "
            "differ. Make the model as it was, or start a new fit under another checkpoint name."
        )
    if "state" not in idata.children:
        raise ValueError("Only a result of model.fit() can be carried on, and this one has no `state` group.")
