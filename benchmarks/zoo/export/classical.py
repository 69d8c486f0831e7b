"""Pipelines and tree ensembles, which use the ops of `ai.onnx.ml`."""

from pathlib import Path

import numpy as np
import onnx
import pandas as pd
from lightgbm import LGBMClassifier
from onnxmltools import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def sklearn_forest(path: Path) -> None:
    rng = np.random.default_rng(0)
    age, fare = rng.normal(size=(2, 200)).astype(np.float32)
    table = pd.DataFrame({"age": age, "fare": fare, "city": rng.choice(["a", "b", "c"], 200)})
    labels = ((table.age + table.fare > 0) ^ (table.city == "a")).map({True: "yes", False: "no"})
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age", "fare"]),
        (OneHotEncoder(handle_unknown="ignore"), ["city"]),
    )
    forest = RandomForestClassifier(10, max_depth=4, random_state=0)
    pipeline = make_pipeline(columns, forest).fit(table, labels)
    opsets = {"": 17, "ai.onnx.ml": 3}
    onnx.save(to_onnx(pipeline, table[:1], name="forest", target_opset=opsets), path)


def sklearn_tfidf(path: Path) -> None:
    pipeline = make_pipeline(TfidfVectorizer(lowercase=False), LogisticRegression())
    pipeline.fit(["good film", "bad film", "very good", "so bad"], [1, 0, 1, 0])
    inputs = [("text", StringTensorType([None, 1]))]
    onnx.save(to_onnx(pipeline, initial_types=inputs, name="tfidf", target_opset=17), path)


def lightgbm(path: Path) -> None:
    rows = np.random.default_rng(0).normal(size=(200, 6)).astype(np.float32)
    trees = LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1, random_state=0)
    trees.fit(rows, rows[:, :3].argmax(1))
    inputs = [("X", FloatTensorType([None, 6]))]
    onnx.save(convert_lightgbm(trees, name="lgbm", initial_types=inputs), path)
