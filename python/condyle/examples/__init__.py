"""Ready-made models and synthetic data."""

from condyle.examples._contact import *
from condyle.examples._knee import *
from condyle.examples._leg import *
from condyle.examples._mechanisms import *
from condyle.examples._muscles import *
from condyle.examples._skeletons import *
from condyle.examples._walk import *
