from .auditory import auditory_features as auditory_features
from .extraction import extract as extract
from .sets import FEATURE_SETS as FEATURE_SETS
from .sets import FeatureSet as FeatureSet
from .transformer import AuditoryFeatures as AuditoryFeatures
