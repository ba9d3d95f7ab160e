const PATHS = {
  now: 'M4 11.5 12 4l8 7.5V20h-5.5v-5.5h-5V20H4z',
  chat: 'M7 4.5h10a3 3 0 0 1 3 3v6a3 3 0 0 1-3 3h-5.5L7 20v-3.5a3 3 0 0 1-3-3v-6a3 3 0 0 1 3-3z',
  fleet: 'M6 5h12a2 2 0 0 1 2 2v10a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2zM8 9.5l2.5 2.5L8 14.5M13 15h3',
  tasks: 'M4 7l2 2 3.5-4M4 16l2 2 3.5-4M13 7.5h7M13 16.5h7',
  inbox: 'M4 13l2.5-8h11L20 13v6H4zM4 13h5l1 2.5h4l1-2.5h5',
  bell: 'M5 17h14l-1.5-2.5V10a5.5 5.5 0 0 0-11 0v4.5zM10 20h4',
  back: 'M14.5 5.5 8 12l6.5 6.5',
  send: 'M12 19V5.5M6 11l6-6 6 6',
  stop: 'M7.5 7.5h9v9h-9z',
};

export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);
