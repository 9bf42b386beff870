//! A device that is configured so that blending is the only stage after the pixel shader, and its draw calls.

use std::collections::HashMap;
use std::ptr::{null, null_mut};

use anyhow::{Context, Result};
use blendcheck_d3d::{
    Call, ClearCall, DrawCall, PixelShaderDesc, PlacedJob, ScalarType, SourceRange, Submission, Window, create_object,
    to_rect,
};
use blendcheck_oracle::{Api, BlendState, Format, Job, Rectangle};
use blendcheck_runners::Answer;
use windows::Win32::Foundation::HWND;
use windows::Win32::Graphics::Direct3D9::*;
use windows::core::Interface;

use crate::adapter::Adapter;
use crate::error::DESKTOP_REQUIREMENT;
use crate::render_states::{list_render_states, to_d3d_color};
use crate::shaders::{
    ATLAS_WIDTH, VERTEX_FORMAT, Vertex, assemble_pixel_shader, assemble_vertex_shader, build_shader_constants,
    build_source_atlas, build_triangles,
};
use crate::surface::{Image, ImageDesc, RenderTarget};

pub(crate) struct Device {
    pub(crate) api: Api,
    /// False while D3DRS_BLENDFACTOR has never been set.
    pub(crate) has_set_constant: bool,
    pixel_shaders: HashMap<PixelShaderDesc, IDirect3DPixelShader9>,
    /// The height of the bound atlas.
    atlas_height: u32,
    /// The index after the last slot that holds a target.
    bound_slot_count: usize,
    device: IDirect3DDevice9,
}

impl Device {
    pub(crate) fn new(adapter: &Adapter, api: Api, window: &Window) -> Result<Self> {
        let device = create_device(adapter, api, window.handle())?;
        // SAFETY: the shader is a whole program, and the other calls take values.
        unsafe {
            let shader = device.CreateVertexShader(assemble_vertex_shader().as_ptr()).context("CreateVertexShader")?;
            device.SetVertexShader(&shader).context("SetVertexShader")?;
            device.SetFVF(VERTEX_FORMAT).context("SetFVF")?;
            // Depth, stencil, fog, dither and the alpha test are off by default, and samplers take the nearest texel.
            device.SetRenderState(D3DRS_CULLMODE, D3DCULL_NONE.0.cast_unsigned()).context("SetRenderState")?;
        }
        let pixel_shaders = HashMap::new();
        Ok(Self { api, has_set_constant: false, pixel_shaders, atlas_height: 0, bound_slot_count: 1, device })
    }

    /// Uploads all targets, issues all draws, and only then reads back, which waits for the device.
    pub(crate) fn run_submission(&mut self, submission: &Submission) -> Result<Vec<Answer>> {
        let device = &self.device.clone();
        let texels = build_source_atlas(&submission.sources);
        self.atlas_height = texels.len() as u32 / ATLAS_WIDTH;
        let desc = ImageDesc { format: Format::R32G32B32A32Float, width: ATLAS_WIDTH, height: self.atlas_height };
        let atlas = Image::new(device, desc, 0)?;
        atlas.write_pixels(device, bytemuck::cast_slice(&texels))?;
        let create_targets = |PlacedJob { job, .. }: &PlacedJob| {
            (0..job.targets.len()).map(|target| RenderTarget::new(device, job, target)).collect()
        };
        let targets: Vec<Vec<_>> = submission.jobs.iter().map(create_targets).collect::<Result<_>>()?;
        // SAFETY: the texture is this device's, and the scene is ended or the device dropped.
        unsafe {
            device.SetTexture(0, &atlas.texture).context("SetTexture")?;
            device.BeginScene().context("BeginScene")?;
            for (placed, targets) in submission.jobs.iter().zip(&targets) {
                self.run_job(placed, targets)?;
            }
            device.EndScene().context("EndScene")?;
        }
        let read = |targets: &Vec<RenderTarget>| {
            targets.iter().map(|target| target.read_pixels(device)).collect::<Result<_>>()
        };
        let answers = targets.iter().map(|targets| read(targets).map(Answer::done)).collect();
        self.check_not_lost().and(answers)
    }

    /// A lost device ignores draws and returns dummy surfaces, while its calls may still succeed ("Lost Devices").
    fn check_not_lost(&self) -> Result<()> {
        // SAFETY: queries without pointers, on the thread that made the device.
        let state = unsafe {
            match self.device.cast::<IDirect3DDevice9Ex>() {
                // TestCooperativeLevel always succeeds on an Ex device.
                Ok(ex) => ex.CheckDeviceState(HWND::default()),
                Err(_) => self.device.TestCooperativeLevel(),
            }
        };
        state.context(format!("the device was lost ({DESKTOP_REQUIREMENT})"))
    }

    /// Targets are bound only when they change, as an application would bind them.
    fn run_job(&mut self, placed: &PlacedJob, targets: &[RenderTarget]) -> Result<()> {
        for (target, &sources) in targets.iter().zip(&placed.sample_sources) {
            self.write_samples(placed.job, target, sources)?;
        }
        let mut bound_targets = Vec::new();
        for call in &placed.calls {
            let slots = match call {
                Call::Clear(clear) => vec![Some(clear.view.target)],
                Call::Draw(call) => call.views.iter().map(|view| view.map(|view| view.target)).collect(),
            };
            if slots != bound_targets {
                self.bind_targets(&slots.iter().map(|slot| slot.map(|target| &targets[target])).collect::<Vec<_>>())?;
                bound_targets = slots;
            }
            match call {
                Call::Clear(clear) => self.clear_bound_target(clear)?,
                Call::Draw(call) => self.run_draw_call(placed.job, call)?,
            }
        }
        Ok(())
    }

    /// Stores each layer of `sources` in one sample of `target`, which D3DRS_MULTISAMPLEMASK selects.
    fn write_samples(&mut self, job: &Job, target: &RenderTarget, sources: SourceRange) -> Result<()> {
        let shader = PixelShaderDesc::from_scalar_type(ScalarType::Float);
        self.bind_targets(&[Some(target)])?;
        for sample in 0..sources.layer_count {
            self.set_states(&BlendState { sample_mask: 1 << sample, ..BlendState::new(self.api) }, None)?;
            let layer = SourceRange { start: sources.start + sample * sources.layer_stride, layer_count: 1, ..sources };
            self.draw_layers(job, &shader, layer)?;
        }
        Ok(())
    }

    /// The scissor test limits a clear, and no document says that the blend states do not, so all have their defaults.
    fn clear_bound_target(&self, clear: &ClearCall) -> Result<()> {
        self.set_states(&BlendState::new(self.api), None)?;
        // SAFETY: without rectangles, the pointer is null.
        unsafe { self.device.Clear(0, null(), D3DCLEAR_TARGET.cast_unsigned(), to_d3d_color(clear.color), 0.0, 0) }
            .context("Clear")
    }

    fn run_draw_call(&mut self, job: &Job, DrawCall { draw, shader, sources, .. }: &DrawCall) -> Result<()> {
        self.set_states(&draw.state, draw.options.scissor)?;
        if !draw.options.inherits_constant {
            self.has_set_constant = true;
            self.set_render_state(D3DRS_BLENDFACTOR, to_d3d_color(draw.constant))?;
        }
        self.draw_layers(job, shader, *sources)
    }

    /// Binding slot 0, which cannot be empty, also sets the viewport and the scissor rectangle to the target's size.
    fn bind_targets(&mut self, slots: &[Option<&RenderTarget>]) -> Result<()> {
        // The later slots are emptied first, so that no surface is ever in two slots.
        let emptied_slots = (1..self.bound_slot_count).map(|slot| (slot, None));
        for (slot, target) in emptied_slots.chain(slots.iter().copied().enumerate()) {
            // SAFETY: the surface is this device's.
            unsafe { self.device.SetRenderTarget(slot as u32, target.map(|target| &target.surface)) }
                .context("SetRenderTarget")?;
        }
        self.bound_slot_count = slots.len();
        Ok(())
    }

    fn set_states(&self, state: &BlendState, scissor: Option<Rectangle>) -> Result<()> {
        for (render_state, value) in list_render_states(state) {
            self.set_render_state(render_state, value)?;
        }
        if let Some(scissor) = scissor {
            // SAFETY: the pointer is to a live value.
            unsafe { self.device.SetScissorRect(&to_rect(scissor)) }.context("SetScissorRect")?;
        }
        self.set_render_state(D3DRS_SCISSORTESTENABLE, scissor.is_some().into())
    }

    fn set_render_state(&self, render_state: D3DRENDERSTATETYPE, value: u32) -> Result<()> {
        // SAFETY: the call takes values.
        unsafe { self.device.SetRenderState(render_state, value) }.context("SetRenderState")
    }

    /// Issues one draw call, with a triangle for each layer of `sources`.
    fn draw_layers(&mut self, job: &Job, shader: &PixelShaderDesc, sources: SourceRange) -> Result<()> {
        let device = &self.device;
        let constants = build_shader_constants(self.atlas_height, job, sources);
        let triangles = build_triangles(sources.layer_count);
        // SAFETY: the shader is a whole program, and each pointer comes with its array's length.
        unsafe {
            if !self.pixel_shaders.contains_key(shader) {
                let created = device.CreatePixelShader(assemble_pixel_shader(shader).as_ptr());
                self.pixel_shaders.insert(shader.clone(), created.context("CreatePixelShader")?);
            }
            device.SetPixelShader(&self.pixel_shaders[shader]).context("SetPixelShader")?;
            device
                .SetPixelShaderConstantF(0, constants.as_ptr().cast(), constants.len() as u32)
                .context("SetPixelShaderConstantF")?;
            device
                .DrawPrimitiveUP(
                    D3DPT_TRIANGLELIST,
                    sources.layer_count,
                    triangles.as_ptr().cast(),
                    size_of::<Vertex>() as u32,
                )
                .context("DrawPrimitiveUP")
        }
    }
}

fn create_device(adapter: &Adapter, api: Api, window: HWND) -> Result<IDirect3DDevice9> {
    let mut parameters = D3DPRESENT_PARAMETERS {
        BackBufferWidth: 1,
        BackBufferHeight: 1,
        SwapEffect: D3DSWAPEFFECT_DISCARD,
        Windowed: true.into(),
        ..Default::default()
    };
    // Without FPU_PRESERVE, Direct3D would lower this thread's x87 precision.
    let flags = (D3DCREATE_HARDWARE_VERTEXPROCESSING | D3DCREATE_FPU_PRESERVE).cast_unsigned();
    let ordinal = adapter.ordinal;
    // SAFETY: the pointers are to live values, and a windowed device takes a null display mode.
    unsafe {
        match adapter.get_ex_interface(api) {
            Some(ex) => create_object("CreateDeviceEx", |device| {
                ex.CreateDeviceEx(ordinal, D3DDEVTYPE_HAL, window, flags, &mut parameters, null_mut(), device)
            })
            .map(Into::into),
            None => create_object("CreateDevice", |device| {
                adapter.plain.CreateDevice(ordinal, D3DDEVTYPE_HAL, window, flags, &mut parameters, device)
            }),
        }
    }
}
