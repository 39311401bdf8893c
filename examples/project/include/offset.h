// Found through the program's include path.
#pragma once

#define OFFSET 1.0F
