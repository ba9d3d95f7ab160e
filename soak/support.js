// The tests' support has no annotations. support.d.ts types the part of it that the soak uses.
export { chooseHerdr, inThrowawayHome } from '../demo/throwaway.ts';
export { addWire, connectTo, enrolDevice, startEdge } from '../test/integrations/edge/support.ts';
export { addClankie, LAUNCHER } from '../testkit/clankie.ts';
export { startHerdr } from '../testkit/herdr/session.ts';
export { startModel } from '../testkit/model.ts';
export { installPiIntegration } from '../testkit/pi/setup.ts';
export { quote } from '../testkit/quote.ts';
export { createRepository, inFolder } from '../testkit/repository.ts';
export { addRemote, hasSsh } from '../testkit/sshd.ts';
