"""Two-way tables with non-response, after Choi, You and Yoon (2016)."""

from bugs.surveys.accuracy import mwpe
from bugs.surveys.analysis import nonresponse
from bugs.surveys.comparison import Comparison
from bugs.surveys.study import Study, nonresponse_study

__all__ = ["Comparison", "Study", "mwpe", "nonresponse", "nonresponse_study"]
