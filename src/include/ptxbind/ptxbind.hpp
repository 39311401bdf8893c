// The whole run-time API.
#pragma once

#include <ptxbind/argument.hpp>
#include <ptxbind/baked_kernel.hpp>
#include <ptxbind/batch.hpp>
#include <ptxbind/buffer.hpp>
#include <ptxbind/device.hpp>
#include <ptxbind/diagnose.hpp>
#include <ptxbind/error.hpp>
#include <ptxbind/launch.hpp>
#include <ptxbind/module.hpp>
#include <ptxbind/pointer.hpp>
#include <ptxbind/stream.hpp>
#include <ptxbind/texture.hpp>
#include <ptxbind/variable.hpp>
#include <ptxbind/vector_types.hpp>
